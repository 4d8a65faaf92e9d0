#pragma once

namespace kdbg::cupti {

/// The work of the thread that stores the data of Triton launches as it arrives from the device.
void storeCopiesRegularly();

} // namespace kdbg::cupti
