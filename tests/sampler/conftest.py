import pytest


@pytest.fixture(params=["bpf", "perf"])
def record(request):
    """The first words of a recording with each backend. Lines are of no interest here."""
    return ["record", "--backend", request.param, "--no-debug-info"]
