#map = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d2)>
#map2 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d4)>
#map3 = affine_map<(d0, d1, d2, d3, d4) -> ()>
#map4 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3)>
#map5 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d4)>
module {
  util.func public @attention(%arg0: tensor<1x4x4xf32>, %arg1: tensor<1x4x4xf32>, %arg2: tensor<1x4x4xf32>, %arg3: tensor<1x4x4xi1>) -> tensor<1x4x4xf32> {
    %cst = arith.constant 2.500000e-01 : f32
    %0 = tensor.empty() : tensor<1x4x4xf32>
    %1 = iree_linalg_ext.attention <indexing_maps = [#map, #map1, #map2, #map3, #map4, #map5]> ins(%arg0, %arg1, %arg2, %cst, %arg3 : tensor<1x4x4xf32>, tensor<1x4x4xf32>, tensor<1x4x4xf32>, f32, tensor<1x4x4xi1>) outs(%0 : tensor<1x4x4xf32>) {
    ^bb0(%arg4: f32):
      iree_linalg_ext.yield %arg4 : f32
    } -> tensor<1x4x4xf32>
    util.return %1 : tensor<1x4x4xf32>
  }
}
