#include "collectors/cupti/host/python_api.h"

#include <stdexcept>

#include <dlfcn.h>

namespace kdbg::cupti::host {
namespace {

constexpr std::size_t kTypeNameOffset = 24;

template <typename Pointer>
void findInPython(Pointer& pointer, const char* name, const char* olderName = nullptr) {
    void* symbol = dlsym(RTLD_DEFAULT, name);
    symbol = symbol || !olderName ? symbol : dlsym(RTLD_DEFAULT, olderName);
    if (!symbol) {
        throw std::runtime_error(std::string("it does not export ") + name);
    }
    pointer = reinterpret_cast<Pointer>(symbol);
}

void appendUtf8(std::string& text, std::uint32_t code) {
    // Python holds a byte of a path that is not UTF-8 as a surrogate.
    if (code < 0x80 || (code >= 0xdc80 && code <= 0xdcff)) {
        text += static_cast<char>(code);
        return;
    }
    const unsigned rest = 1U + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
    text += static_cast<char>(0xff80U >> rest | code >> (6 * rest));
    for (unsigned part = rest; part-- > 0;) {
        text += static_cast<char>(0x80 | (code >> (6 * part) & 0x3f));
    }
}

} // namespace

PythonApi::PythonApi() {
#define KDBG_FIND(name) findInPython(name, #name)
    findInPython(None, "_Py_NoneStruct");
    findInPython(currentThreadState, "PyThreadState_GetUnchecked", "_PyThreadState_UncheckedGet");
    KDBG_FIND(PyCell_Type);
    KDBG_FIND(PyCode_Type);
    KDBG_FIND(Py_DecRef);
    KDBG_FIND(Py_IncRef);
    KDBG_FIND(PyCFunction_NewEx);
    KDBG_FIND(PyCode_Addr2Line);
    KDBG_FIND(PyDict_GetItemString);
    KDBG_FIND(PyDict_Next);
    KDBG_FIND(PyErr_Clear);
    KDBG_FIND(PyEval_GetFrame);
    KDBG_FIND(PyGC_Disable);
    KDBG_FIND(PyGC_Enable);
    KDBG_FIND(PyGILState_Ensure);
    KDBG_FIND(PyGILState_GetThisThreadState);
    KDBG_FIND(PyGILState_Release);
    KDBG_FIND(PyLong_AsLong);
    KDBG_FIND(PyLong_AsVoidPtr);
    KDBG_FIND(PyLong_FromVoidPtr);
    KDBG_FIND(PyObject_GenericGetDict);
    KDBG_FIND(PyObject_GetAttrString);
    KDBG_FIND(PyType_GetFlags);
    KDBG_FIND(PyUnicode_GetLength);
    KDBG_FIND(PyUnicode_ReadChar);
    KDBG_FIND(PyWeakref_NewRef);
#undef KDBG_FIND
}

Address PythonApi::attribute(Object object, const char* name) const {
    Object value = PyObject_GetAttrString(object, name);
    if (!value) {
        PyErr_Clear();
        return 0;
    }
    Py_DecRef(value);
    return addressOf(value);
}

long PythonApi::number(Object object, const char* name) const {
    Object value = PyObject_GetAttrString(object, name);
    const long number = value ? PyLong_AsLong(value) : -1;
    Py_DecRef(value);
    PyErr_Clear();
    return number;
}

bool PythonApi::holdsGil() const {
    Object own = PyGILState_GetThisThreadState();
    return own && own == currentThreadState();
}

// Unlike PyUnicode_AsUTF8, this allocates nothing of Python's.
std::string PythonApi::text(Address string) const {
    std::string text;
    const ssize_t length = PyUnicode_GetLength(pointerTo(string));
    for (ssize_t index = 0; index < length; ++index) {
        appendUtf8(text, PyUnicode_ReadChar(pointerTo(string), index));
    }
    return text;
}

std::string PythonApi::classOf(Address object) {
    return load<const char*>(typeOf(object) + kTypeNameOffset);
}

} // namespace kdbg::cupti::host
