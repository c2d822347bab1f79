// A kernel for PyTorch: `module.square(x=..., y=...)`, with `module.square.fwd` and `module.square.bwd`.
[AutoPyBindCUDA] [CudaKernel] [Differentiable]
void square(DiffTensorView x, DiffTensorView y)
{
    uint i = cudaBlockIdx().x * cudaBlockDim().x + cudaThreadIdx().x;
    if (i < x.size(0))
        y[i] = x[i] * x[i];
}
