s/triton.cdiv(40, 16)/40 \/\/ 16/
s/x.stride(0), 16/16, 16/
s/wanted = at < n/& - 1/
s/>= rows:/>= rows - 1:/
s/while row < rows/while row <= rows/
s/advance(window, (0, B))/advance(window, (B, 0))/
s/tl.sigmoid(value)/tl.sigmoid(-value)/
s/16, False)/16, True)/
s/\* 0.5/* 0.25/
s/split_sum\[(1,)\](x, zeros(32), 8/split_sum[(2,)](x, zeros(32), 4/
s/squared \* squared/squared + squared/
s/zeros(32), 32, 32)/zeros(32), 32, 64)/
s/tanh_/sin_/
