#pragma once

#include "collectors/cupti/host/memory.h"

#include <string>

#include <sys/types.h>

namespace kdbg::cupti::host {

using Object = void*;

// NOLINTBEGIN(readability-identifier-naming): CPython's names
/// As PyMethodDef.
struct PythonMethod {
    const char* name;
    Object (*function)(Object self, Object argument);
    int flags;
    const char* documentation;
};

/// The functions of the target's own CPython. kdbg is built against none, since it must work with each.
struct PythonApi {
    /// Throws std::runtime_error.
    PythonApi();

    // These need the GIL.
    /// The address of an attribute that its object keeps alive.
    Address attribute(Object object, const char* name) const;
    long number(Object object, const char* name) const;

    // These only read, and so do not.
    bool holdsGil() const;
    /// As UTF-8.
    std::string text(Address string) const;
    static Address typeOf(Address object) { return load(object + kTypeOffset); }
    static std::string classOf(Address object);

    static constexpr std::size_t kTypeOffset = 8;

    Object PyCell_Type;
    Object PyCode_Type;
    Object None;
    Object (*currentThreadState)();
    void (*Py_DecRef)(Object);
    void (*Py_IncRef)(Object);
    Object (*PyCFunction_NewEx)(const PythonMethod*, Object, Object);
    int (*PyCode_Addr2Line)(Object, int);
    Object (*PyDict_GetItemString)(Object, const char*);
    int (*PyDict_Next)(Object, ssize_t*, Object*, Object*);
    void (*PyErr_Clear)();
    Object (*PyEval_GetFrame)();
    int (*PyGC_Disable)();
    int (*PyGC_Enable)();
    int (*PyGILState_Ensure)();
    Object (*PyGILState_GetThisThreadState)();
    void (*PyGILState_Release)(int);
    long (*PyLong_AsLong)(Object);
    void* (*PyLong_AsVoidPtr)(Object);
    Object (*PyLong_FromVoidPtr)(void*);
    Object (*PyObject_GenericGetDict)(Object, void*);
    Object (*PyObject_GetAttrString)(Object, const char*);
    unsigned long (*PyType_GetFlags)(Object);
    ssize_t (*PyUnicode_GetLength)(Object);
    std::uint32_t (*PyUnicode_ReadChar)(Object, ssize_t);
    Object (*PyWeakref_NewRef)(Object, Object);
};
// NOLINTEND(readability-identifier-naming)

} // namespace kdbg::cupti::host
