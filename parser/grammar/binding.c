// Hands the generated language to py-tree-sitter.
#include <Python.h>

const void *tree_sitter_dma_mlir(void);

static PyObject *language(PyObject *module, PyObject *unused) {
  return PyCapsule_New((void *)tree_sitter_dma_mlir(), "tree_sitter.Language", NULL);
}

static PyMethodDef methods[] = {{"language", language, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_grammar", NULL, 0, methods};

PyMODINIT_FUNC PyInit__grammar(void) { return PyModuleDef_Init(&definition); }
