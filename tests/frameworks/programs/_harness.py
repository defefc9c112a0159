"""Isolation, span files and a scripted model server for the programs in this folder.

Importing this module isolates the process. Frameworks read their telemetry settings on import,
so it must come first: the leading underscore and a plain `import` make it sort first.
"""

import atexit
import base64
import ipaddress
import json
import os
import shutil
import sys
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

# Small, so that a trace spreads over several lines, as it does behind a batching exporter.
SPANS_PER_LINE = 5

_refused = []


def _refuse_remote(event, args):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        host = args[1][0] if isinstance(args[1], tuple) else None
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if isinstance(host, bytes):
        host = host.decode()
    try:
        local = host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if not local:
        _refused.append(host)
        raise PermissionError(f"only loopback connections are allowed, not {host!r}")


def _isolate():
    # Inherited settings could switch uploads on or our spans off, and a proxy on loopback
    # would carry requests past the guard.
    prefixes = ("OTEL_", "OPENINFERENCE_", "OPENAI_", "LANGCHAIN_", "LANGSMITH_", "CREWAI_")
    for name in list(os.environ):
        if name.startswith(prefixes) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    home = tempfile.mkdtemp(prefix="swarmscope-frameworks-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.environ.update(
        HOME=home,
        XDG_CACHE_HOME=home,
        XDG_CONFIG_HOME=home,
        XDG_DATA_HOME=home,
        PYTHON_DOTENV_DISABLED="true",
        CREWAI_STORAGE_DIR=home,
        CREWAI_DISABLE_TELEMETRY="true",
        CREWAI_DISABLE_TRACKING="true",
        CREWAI_DISABLE_VERSION_CHECK="true",
        CREWAI_TRACING_ENABLED="false",
        CREWAI_TESTING="true",  # A first run would otherwise collect a trace and offer to share it.
        ANONYMIZED_TELEMETRY="false",  # Chroma, which CrewAI imports.
        LANGSMITH_TRACING="false",
        TRACELOOP_TELEMETRY="false",
    )
    sys.addaudithook(_refuse_remote)


_isolate()


def _hex_ids(fields):
    """OTLP JSON departs from protobuf's JSON mapping: ids are hex, not base64."""
    for key in fields.keys() & {"traceId", "spanId", "parentSpanId"}:
        fields[key] = base64.b64decode(fields[key]).hex()
    return fields


def _otlp_line(spans):
    text = json.dumps(MessageToDict(encode_spans(spans), use_integers_for_enums=True))
    return json.dumps(json.loads(text, object_hook=_hex_ids), separators=(",", ":")) + "\n"


@contextmanager
def recording(service, out_dir):
    """Yield the global tracer provider, then write its spans to `out_dir` in three formats."""
    memory = InMemorySpanExporter()
    provider = TracerProvider(resource=Resource.create({"service.name": service}))
    provider.add_span_processor(SimpleSpanProcessor(memory))
    trace.set_tracer_provider(provider)
    yield provider
    # Telemetry clients swallow errors, so raising in the guard is not enough.
    assert not _refused, f"tried to reach {_refused}"
    spans = memory.get_finished_spans()
    assert spans, "the instrumentation emitted no spans"
    out = Path(out_dir)
    out.mkdir(parents=True, exist_ok=True)
    (out / "spans.pb").write_bytes(encode_spans(spans).SerializeToString())
    with (out / "spans.otlp.jsonl").open("w", encoding="utf-8") as file:
        for start in range(0, len(spans), SPANS_PER_LINE):
            file.write(_otlp_line(spans[start : start + SPANS_PER_LINE]))
    with (out / "spans.console.json").open("w", encoding="utf-8") as file:
        ConsoleSpanExporter(out=file).export(spans)


def say(text):
    return {"role": "assistant", "content": text}


def call(tool, /, **arguments):
    function = {"name": tool, "arguments": json.dumps(arguments)}
    return {"role": "assistant", "tool_calls": [{"type": "function", "function": function}]}


@contextmanager
def model_server(script):
    """Yield the base URL of a Chat Completions server that plays (model, message) pairs in order.

    Each agent has a model name of its own, so a finished script proves who spoke when.
    Every reply reports 100 prompt tokens and 10 completion tokens.
    """
    asked = []
    expected = [model for model, _ in script]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            asked.append(request["model"])
            if asked != expected[: len(asked)]:
                self.send_error(400, explain=f"off script: {asked}")
                return
            model, message = script[len(asked) - 1]
            for index, tool_call in enumerate(message.get("tool_calls", [])):
                tool_call["id"] = f"call_{len(asked)}_{index}"
            reason = "tool_calls" if "tool_calls" in message else "stop"
            reply = {
                "id": f"chatcmpl-{len(asked)}",
                "object": "chat.completion",
                "created": 0,
                "model": model,
                "choices": [{"index": 0, "message": message, "finish_reason": reason}],
                "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
    assert asked == expected, asked
