module {
  util.func public @argmax(%arg0: tensor<4x1x8xf16>) -> tensor<4x1xi32> {
    %cst = arith.constant 0.000000e+00 : f16
    %c0_i32 = arith.constant 0 : i32
    %0 = tensor.empty() : tensor<4x1xf16>
    %1 = tensor.empty() : tensor<4x1xi32>
    %2 = linalg.fill ins(%cst : f16) outs(%0 : tensor<4x1xf16>) -> tensor<4x1xf16>
    %3 = linalg.fill ins(%c0_i32 : i32) outs(%1 : tensor<4x1xi32>) -> tensor<4x1xi32>
    %4:2 = iree_linalg_ext.arg_compare dimension(2) ins(%arg0 : tensor<4x1x8xf16>) outs(%2, %3 : tensor<4x1xf16>, tensor<4x1xi32>) {
    ^bb0(%arg1: f16, %arg2: f16):
      %5 = arith.cmpf oge, %arg1, %arg2 : f16
      iree_linalg_ext.yield %5 : i1
    } -> tensor<4x1xf16>, tensor<4x1xi32>
    util.return %4#1 : tensor<4x1xi32>
  }
}
