from concurrent.futures import process
from unittest import mock

from regspec.parallel import pools


def test_a_pool_is_no_larger_than_windows_allows():
    with mock.patch.object(process, "ProcessPoolExecutor") as executor, pools.processes(128, "regspec"):
        assert executor.call_args.args[0] == 61
