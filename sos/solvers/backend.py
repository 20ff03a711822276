"""Where the native solver's arrays live: NumPy on the CPU, or PyTorch on any of its devices."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.linalg import _umath_linalg  # type: ignore[attr-defined]
from scipy import sparse

from sos.errors import InputError, LimitError, UnavailableError, import_extra

Array = Any  # of the backend's own kind
Multiply = Callable[[Array], Array]

# Only CUDA's caching allocator has an error class; the CPU's, the driver and cuBLAS have these words.
_OUT_OF_MEMORY = re.compile("out of memory|DefaultCPUAllocator|bad_alloc|ALLOC_FAILED")


class Backend:
    """NumPy. The solver uses `xp` (the array API) and these few operations that the API lacks."""

    xp: Any = np
    device = "cpu"
    prefers_products = False  # whether many matrix products are cheaper than one eigendecomposition

    def require_memory(self, needed: int) -> None:
        """Refuse work that a device with its own memory cannot hold."""

    def numpy_errors(self) -> AbstractContextManager[None]:
        """Inside, the backend fails as NumPy does: with MemoryError or LinAlgError."""
        return nullcontext()

    def array(self, values: np.ndarray, single: bool) -> Array:
        return np.asarray(values, np.float32 if single else np.float64)

    def numpy(self, array: Array) -> np.ndarray:
        return np.asarray(array, np.float64)

    def linear_maps(self, matrix: sparse.sparray, single: bool) -> tuple[Multiply, Multiply]:
        """Multiplication by a sparse matrix and by its transpose."""
        cast = matrix.tocoo(copy=False)  # the quickest format when rows are as short as here
        cast = sparse.coo_array((self.array(cast.data, single), cast.coords), matrix.shape)
        forward, adjoint = cast.__matmul__, cast.T.__matmul__  # a product of one entry comes as a scalar
        return lambda vector: forward(vector).reshape(-1), lambda vector: adjoint(vector).reshape(-1)

    def eigh(self, matrices: Array) -> tuple[Array, Array]:
        """Ascending eigenvalues and eigenvectors of a matrix, or of each of a stack."""
        if matrices.dtype != np.float32:
            return np.linalg.eigh(matrices)
        # `np.linalg.eigh` would compute in double precision, and SciPy's would wake a second pool of threads.
        values, vectors = _umath_linalg.eigh_lo(matrices.mT)
        if np.isnan(values).any():
            raise np.linalg.LinAlgError("Eigenvalues did not converge")
        return values, vectors

    def is_definite(self, stack: Array) -> bool:
        try:
            return bool(np.isfinite(np.linalg.cholesky(stack)[..., -1, -1]).all())
        except np.linalg.LinAlgError:
            return False

    def eigenvalues(self, stack: Array) -> Array:
        return np.linalg.eigvalsh(stack)

    def add_to_diagonal(self, stack: Array, amount: float) -> None:
        size = stack.shape[-1]
        stack.reshape(-1, size * size)[:, :: size + 1] += amount


class TorchBackend(Backend):
    def __init__(self, device: str) -> None:
        self.torch = import_extra("torch", "gpu", "Solving on a GPU")
        if device.startswith("cuda") and not self.torch.cuda.is_available():
            raise UnavailableError(
                "PyTorch finds no CUDA GPU. Install an NVIDIA driver and a CUDA build of PyTorch "
                '(pip install ".[gpu]"), or use the device "cpu".'
            )
        from array_api_compat import torch as namespace

        self.xp, self.device, self.prefers_products = namespace, device, device.startswith("cuda")

    def require_memory(self, needed: int) -> None:
        if self.device == "cpu":
            return
        cuda = self.torch.cuda
        cached = cuda.memory_reserved() - cuda.memory_allocated()  # PyTorch will use this again
        if needed > (free := cuda.mem_get_info()[0] + cached):
            raise LimitError(
                f"The relaxation needs about {needed / 2**30:.1f} GB on the GPU, which has "
                f"{free / 2**30:.1f} GB free. Use the device 'cpu' or a lower degree."
            )

    @contextmanager
    def numpy_errors(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            if isinstance(error, self.torch.cuda.OutOfMemoryError) or _OUT_OF_MEMORY.search(str(error)):
                raise MemoryError(str(error)) from error
            if isinstance(error, self.torch.linalg.LinAlgError) or "cusolver error" in str(error):
                raise np.linalg.LinAlgError(str(error)) from error
            raise

    def array(self, values: np.ndarray, single: bool) -> Array:
        dtype = self.torch.float32 if single else self.torch.float64
        return self.torch.as_tensor(values).to(self.device, dtype)

    def numpy(self, array: Array) -> np.ndarray:
        return np.asarray(array.cpu().numpy(), np.float64)

    def linear_maps(self, matrix: sparse.sparray, single: bool) -> tuple[Multiply, Multiply]:
        def tensor(rows: sparse.csr_array) -> Array:
            indices = (self.torch.as_tensor(part).to(self.device) for part in (rows.indptr, rows.indices))
            values = self.array(rows.data, single)
            return self.torch.sparse_csr_tensor(*indices, values, rows.shape, check_invariants=False)

        # PyTorch says this once in a process, so a filter that stays hides no more than a passing one.
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)
        return tensor(matrix.tocsr()).__matmul__, tensor(matrix.T.tocsr()).__matmul__

    def eigh(self, matrices: Array) -> tuple[Array, Array]:
        with self.numpy_errors():
            return self.torch.linalg.eigh(matrices)

    def is_definite(self, stack: Array) -> bool:
        with self.numpy_errors():
            factor, failures = self.torch.linalg.cholesky_ex(stack)
        return not failures.any() and bool(factor[..., -1, -1].isfinite().all())

    def eigenvalues(self, stack: Array) -> Array:
        with self.numpy_errors():
            return self.torch.linalg.eigvalsh(stack)


def backend_for(device: str) -> Backend:
    """`cpu`, `cuda`, or `torch-cpu`, which runs the GPU's code on PyTorch's CPU device."""
    if device == "cpu":
        return Backend()
    if device not in ("cuda", "torch-cpu"):
        raise InputError(f"Unknown device {device!r}. Use 'cpu' or 'cuda'.")
    return TorchBackend(device.removeprefix("torch-"))
