"""Imported by the process that forks the analysis processes, to load the models once for all.

It runs beside a command's own start-up. A failure is left for the first photo to meet and report.
"""

import gc
from contextlib import suppress
from importlib import import_module

from facegallery.core.options import DEFAULT_MODEL
from facegallery.pipeline.processes import analyst_of
from facegallery.runtime.settings import Settings

with suppress(Exception):
    _settings = Settings.load()
    if _settings.broker_url is None:  # or else the workers are elsewhere
        _analyst = analyst_of(_settings.models, _settings.detector)
        _analyst.finder.warm()
        _analyst.embedder(DEFAULT_MODEL).warm()
        for _module in ("pywt", "facegallery.pipeline.lips_enrolment"):
            import_module(_module)
gc.freeze()  # a collection in a child would copy the pages that it shares
