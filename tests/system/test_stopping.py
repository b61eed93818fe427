import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from couldfail.system import process


def test_stopping_one_checks_threads_leaves_the_children_of_others(tmp_path):
    with (tmp_path / "log").open("wb") as log, ThreadPoolExecutor(1) as pool:

        def start():
            return process.Child(["sleep", "600"], cwd=tmp_path, env=os.environ, output=log)

        worker = pool.submit(threading.current_thread).result()
        children = [pool.submit(start).result(), start()]
        try:
            with process.stopping([worker]):
                children.append(start())
                with pytest.raises(process.Stopped):
                    pool.submit(start).result()
                assert [children[0].wait(60), children[1].wait(0), children[2].wait(0)] == [
                    -signal.SIGKILL,
                    None,
                    None,
                ]
        finally:
            for child in children:
                child.stop()
