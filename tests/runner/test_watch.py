import subprocess
import time

from tests.support import COMMAND, GAMBLING


def test_each_save_gives_a_summary_and_no_run(cli, spec, tmp_path):
    figures = "\nfigures { include = qq }"
    name = spec("model gamble ~ income" + figures)
    with subprocess.Popen([*COMMAND, "watch", name], stdout=subprocess.PIPE, encoding="utf-8") as process:

        def until(words):
            lines = [""]
            while words not in lines[-1]:
                lines.append(process.stdout.readline())
                assert lines[-1], "watch ended"
            return "".join(lines)

        try:
            assert "gamble ~ income" in until("report.html")
            spec("model gamble ~ incme" + figures)
            assert "The last good summary is above" in until("Watching")
            spec("model gamble ~ income\nremedy q = quantile\nremedy b = bootstrap { base = q, replicates = 1000000 }")
            time.sleep(0.5)  # the next save overtakes that one
            spec("model gamble ~ income + sex" + figures)
            assert "gamble ~ income + sex" in until("report.html")
            (tmp_path / "data.csv").write_bytes(GAMBLING + b"0,30,5,5,5\n")
            assert "48 of 48 rows" in until("report.html")
            spec('include "more.regspec"\nmodel gamble ~ income' + figures)
            assert "cannot read more.regspec" in until("Watching")
            (tmp_path / "more.csv").write_bytes(GAMBLING)
            (tmp_path / "more.regspec").write_text('data more = "more.csv"\nappend more')
            assert "95 of 95 rows" in until("report.html")
            (tmp_path / "more.csv").write_bytes(GAMBLING + b"0,30,5,5,5\n")
            assert "96 of 96 rows" in until("report.html")
        finally:
            process.kill()
    assert [path.name for path in (tmp_path / "results/a").glob("[!.]*")] == ["preview"]
    assert (tmp_path / "results/a/preview/figures/original/qq.png").exists()
