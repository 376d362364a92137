"""Gives single tensors a buffer of their own, and leaves the rest to one-shot bufferization.

| Module | Its job |
|---|---|
| `allocation` | the options, and the ops that allocate, copy, and hand a buffer back as a tensor |
| `pads` | gives a `tensor.pad` a buffer |
| `updates` | gives one to the destination of any other op |
| `escapes` | finds the uses that may outlive a buffer on the stack |
| `empty_tensors` | replaces a `tensor.empty` by the place where its result is copied to |
"""
