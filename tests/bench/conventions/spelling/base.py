"""What each instruction set must spell."""

from abc import ABC, abstractmethod

from ..abi import Abi


class Spelling(ABC):
    # Free at every call, since a linker's veneer may overwrite it.
    temporary: int
    # The number of the system call that ends a signal handler.
    sigreturn = 139
    header = ""
    start_up = ""
    # It faults unless the call came as the ABI says.
    landing_pad = ""
    ret = "ret"
    trap: str

    def __init__(self, abi: Abi) -> None:
        self.abi = abi

    @abstractmethod
    def address(self, register: int, symbol: str) -> str: ...

    @abstractmethod
    def load(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def store(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def load_float(self, register: int, base: int, offset: int) -> str: ...

    @abstractmethod
    def store_float(self, register: int, base: int, offset: int) -> str: ...

    def load_unsaved_part(self, register: int, base: int) -> str:
        """Overwrites what a callee need not keep of a saved floating-point register."""
        return ""

    def spoil_status(self, register: int) -> str:
        """Overwrites the flags and accumulators with what this register holds."""
        return ""

    @abstractmethod
    def constant(self, register: int, value: int) -> str: ...

    @abstractmethod
    def call(self, symbol: str) -> str: ...

    @abstractmethod
    def call_link_register(self) -> str: ...

    @abstractmethod
    def system_call(self) -> str:
        """Takes four arguments, and then the call's number."""
