# A range ratio r means from 1 - r to 1 + r times the length in vLLM's client, and from r to 1 in SGLang's.
defaults:
  $<key>: = first(bench.<flag>_len, bench.<flag>)
  $ratio: = first(bench.random_range_ratio, 0)
  $from_ratio: = like(bench.launch.program, 'sglang*')
rules:
  - if: = not given('serving.requests.<key>')
    serving.requests.<key>.mean: >-
      = first(round(result.<total> / first(result.completed, 1), 1), $<key> * ((1 + $ratio) / 2 if $from_ratio else 1),
      <usual>)
    about: serving.requests.<key>
    then:
      - if: = $<key> != None
        serving.requests.<key>.range: = (1 - $ratio) / (1 + $ratio) if $from_ratio else $ratio
      - if: = $<key> == None and has('result.<total>')
        about: serving.requests.<key>
        assume: The output gives only the mean of <key>, so all are alike. Add --set serving.requests.<key>.sigma=X.
      - if: = $<key> == None and not has('result.<total>')
        about: serving.requests.<key>
        assume: The file gives no lengths, so <key> is <usual>. Change that with --set serving.requests.<key>=N.
