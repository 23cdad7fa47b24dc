"""Model files: where they come from, how they are checked, and how they are run."""

import os

# Otherwise ONNX Runtime keeps a device identifier, and reports each model that it runs to
# Microsoft. It reads this as it loads; its `disable_telemetry_events` comes too late.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
