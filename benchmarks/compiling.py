"""The CPU time that Numba takes in the first job after installing."""

import os
import tempfile
import time


def main():
    from numba.core import event  # it reads NUMBA_CACHE_DIR as it is imported

    from benchmarks.generated import gplvm_table
    from benchmarks.jobs import fit_ensemble

    class Clock(event.Listener):
        """Events nest, since one loop may call another."""

        depth, seconds = 0, 0.0

        def on_start(self, _):
            self.seconds -= 0 if self.depth else time.process_time()
            self.depth += 1

        def on_end(self, _):
            self.depth -= 1
            self.seconds += 0 if self.depth else time.process_time()

    with event.install_listener("numba:compiler_lock", clock := Clock()):
        fit_ensemble(gplvm_table(100, 8, 2, seed=0)[0], dims=[2], iterations=30)
    print(f"Compiling took {clock.seconds:.1f} CPU s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NUMBA_CACHE_DIR"] = folder
        main()
