import pytest
import torch


@pytest.fixture
def float32_products():
    """torch has `mm(..., out_dtype=)` for CUDA only. Give the CPU one too."""
    if torch._C._dispatch_has_kernel_for_dispatch_key("aten::mm.dtype", "CPU"):
        yield
        return
    with torch.library._scoped_library("aten", "IMPL") as aten:
        aten.impl("mm.dtype", lambda a, b, dtype: a.to(dtype) @ b.to(dtype), "CPU")
        yield
