#!/bin/sh
# Remove from an environment what Facespace never runs: `slim.sh ENVIRONMENT`.
# Bytecode stays: a read-only container would otherwise compile it again at every start.
set -eu
cd "$1"/lib/python3*/site-packages

find . -type d -name tests -prune -exec rm -r {} +
find . -type f -regextype posix-extended -regex '.*\.(a|c|cc|cpp|h|pxd|pyi|pyx)' -delete
# Python's binding holds a copy of this library, which is for programs in C.
rm -f onnxruntime/capi/libonnxruntime.so*
rm -rf onnxruntime/quantization onnxruntime/tools onnxruntime/transformers onnx/backend
# The container test fails if Facespace comes to import one of these.
rm -rf scipy/cluster scipy/integrate scipy/interpolate scipy/io scipy/optimize scipy/signal \
    scipy/spatial scipy/stats
# Without this, the hub's client downloads over plain HTTPS.
rm -rf hf_xet hf_xet-*
# The libraries in *.libs were patched when their wheel was made, and `strip` can break those.
find . -name '*.so' -not -path '*.libs/*' -exec strip --strip-unneeded {} +
