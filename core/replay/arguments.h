#pragma once

#include "core/replay/job.h"

namespace kdbg::replay {

/// More than the driver's 32 KiB of parameters could hold.
constexpr std::size_t kMostParameters = 8192;
constexpr std::uint64_t kLargestGeneratedBytes = std::uint64_t{8} << 30;

/// Gives a parameter, by its name or its position from 0, a value: `NAME=4096`, `NAME=1.5:f64`, `NAME=FILE[:TENSOR]`,
/// `NAME=random:SHAPE` or `NAME=zeros:SHAPE`, where SHAPE is such as `64x64` or `64x64xf16`. Random floats are
/// standard normal and integers lie in 0..7; the same position gets the same values. Throws Error.
void assignArgument(Job& job, std::string_view assignment);

/// Takes sizes as parseSizes() does.
void assignGrid(Job& job, std::string_view sizes);

/// Adds untyped parameters up to `count`.
void growArguments(Job& job, std::size_t count);

/// Fills in the shape and strides that follow each host descriptor, from its tensor.
void completeDescriptors(Job& job);

/// Throws Error, saying what to give, unless the job has a grid and a fitting value for each parameter that is read.
void requireArguments(const Job& job);

/// "32,32" or "32x32x1". Throws Error.
Dim3 parseSizes(std::string_view text);

} // namespace kdbg::replay
