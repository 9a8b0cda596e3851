"""How conjucheck's own processes end."""

import atexit
import gc
import os
import threading
import time


def collect_less() -> None:
    """Searching the libraries' objects for garbage takes a quarter of starting and stopping."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def exit_with_parent() -> None:
    """End this process soon after the one that started it, so a killed run leaves nothing."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
