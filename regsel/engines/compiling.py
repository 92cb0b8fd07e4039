"""Importing this module makes regsel say so, once, when numba has to compile its kernels."""

import logging

from numba.core import event


class _Notice(event.Listener):
    given = False

    def on_start(self, compile_event: event.Event) -> None:
        if not self.given and compile_event.data["dispatcher"].py_func.__module__.startswith("regsel."):
            self.given = True
            logging.getLogger("regsel").info("Compiling the numerical kernels. Later runs will skip this.")

    def on_end(self, compile_event: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
