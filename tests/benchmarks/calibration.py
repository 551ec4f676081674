"""Prints the error rates in docs/checks.md and docs/remedies.md. Run: python -m tests.benchmarks.calibration"""

from tests import simulation


def row(*cells):
    print(
        "| " + " | ".join(f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


if __name__ == "__main__":
    clean = {
        n: simulation.problem_rates(n, samples)
        for n, samples in ((30, 4000), (200, 4000), (5000, 2000), (100_000, 300))
    }
    row("Clean data", *clean)
    for check in clean[30]:
        row(check, *(rates[check] for rates in clean.values()))
    row("Fault", "Check", 30, 200, 5000)
    for fault, check in simulation.FAULTS.items():
        row(fault, check, *(simulation.problem_rates(n, 200, fault)[check] for n in (30, 200, 5000)))
    for setting in simulation.SETTINGS:
        for fit, share in simulation.coverage(setting, 2000).items():
            row(setting, fit, share)
