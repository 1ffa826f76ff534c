import ndnet as nd
from ndnet import nn
from support.reference import products as ref, windows

from .inputs import B, N
from .rows import Op

ROWS = [
    Op(nd.matmul, ref.matmul, (B, 7), (7, N)),
    Op(nd.matmul, ref.matmul, (B, N, 4), (4, 2)),
    Op(nd.matmul, ref.matmul, (B, 1, 2, N), (4, N, 3)),
    Op(nd.matmul, ref.matmul, (B, N), (N,)),
    Op(nd.matmul, ref.matmul, (N,), (B, N, 2)),
    Op(nd.matmul, ref.matmul, (N,), (N,)),
    Op(nd.matmul, ref.matmul, (4, 0), (0, 4)),
    Op(nd.matrix_transpose, ref.matrix_transpose, (B, 2, N)),
    Op(nd.tensordot, ref.contraction("bij,ijk->bk"), (B, 2, N), (2, N, 3)),
    Op(nd.tensordot, ref.contraction("ibj,jki->bk"), (2, B, 4), (4, N, 2), axes=((0, -1), (2, 0))),
    Op(nd.dot, ref.contraction("bti,jik->btjk"), (B, 2, N), (3, N, 2)),
    Op(nd.dot, ref.contraction("i,i->"), (N,), (N,)),
    Op(nd.vecdot, ref.contraction("bij,ij->bj"), (B, N, 2), (N, 2), axis=-2),
    Op(nd.outer, ref.contraction("i,j->ij"), (B,), (N,)),
    Op(nd.gemm, ref.gemm, (B, N), (N, N), alpha=-0.7),
    Op(nd.gemm, ref.gemm, (4, B), (N, 4), trans_a=True, trans_b=True),
    Op(nd.gemm_tab, ref.gemm_tab, (B, 4), (B, N), (N,)),
    Op(nd.gemm_atb, ref.gemm_atb, (B, 4), (N, 4), (1, N)),
    Op(nn.linear, ref.linear, (B, 2, 7), (N, 7), (N,)),
    Op(nn.linear, ref.linear, (N,), (3, N)),
    Op(nd.img2col, windows.img2col, (B, 2, 4, N), kernel_size=3, padding=1),
    Op(nd.img2col, windows.img2col, (B, 2, 5, 6), kernel_size=(2, 3), stride=(1, 2)),
    Op(nd.col2img, windows.col2img, (18, 12), shape=(2, 2, 4, 5), kernel_size=3),
    Op(
        nd.col2img, windows.col2img, (4, 18), shape=(2, 1, 4, 5), kernel_size=2, stride=2, padding=1
    ),
]
