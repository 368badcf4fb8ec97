# A PyTorch or vLLM type, such as `bfloat16`.
rules:
  - <key>: {by: = <setting>, float16 fp16 half: fp16, fp8*: fp8, else: null}
  - if: = <setting> != None and not like(<setting>, 'auto bfloat16 bf16 float16 fp16 half fp8*')
    unused:
      <setting>: bf16 is simulated; see <key>
