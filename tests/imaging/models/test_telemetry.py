import os
import subprocess
import sys

# It ends before the library loads, so that a failure of this test sends nothing either.
SCRIPT = """
import os, sys
from facegallery.imaging.models.network import Network

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        sys.exit(f"disabled: {os.environ.get('ORT_DISABLE_TELEMETRY')}")

sys.addaudithook(watch)
Network(b"")
"""


def test_onnx_runtime_is_told_not_to_report_to_its_maker_before_it_loads():
    variables = {name: it for name, it in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.stderr.strip() == "disabled: 1"
