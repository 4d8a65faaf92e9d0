#include "core/ir/ptx_comments.h"

#include <catch2/catch_test_macros.hpp>

namespace kdbg::ir {

TEST_CASE("PTX loses its comments, and keeps its lines and strings") {
    CHECK(withoutPtxComments(".target sm_90a // .entry x\n.entry k") == ".target sm_90a \n.entry k");
    CHECK(withoutPtxComments("add/* a\n.entry b */s32 / 2") == "add s32 / 2");
    CHECK(withoutPtxComments(".file 1 \"/a//b/*.py\"\nret; // \"\nexit;") == ".file 1 \"/a//b/*.py\"\nret; \nexit;");
    CHECK(withoutPtxComments("ret; /*/ never closed") == "ret;  ");
}

} // namespace kdbg::ir
