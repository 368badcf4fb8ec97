takes: {role: training}
rules:
  - if: = like(items(known(first(environ.PYTORCH_ALLOC_CONF, environ.PYTORCH_CUDA_ALLOC_CONF))), 'expandable_segments:true')
    <role>.expandable_segments: true
