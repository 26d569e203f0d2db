name: koya-paper
description: >-
  The Norm_MSATE_LSTM paper's comparison under three protocols. "leaky" is the paper's: it augments
  first and then tests on every fifth record, so test data shapes the training data. "clean" splits
  first. "walks" trains on the whole survey and tests on people walking later. The rows named as in
  the paper use its network as described: raw inputs, exact targets, the likeliest point.
seeds: 5
data:
  - name: leaky
    floorplan: koya
    vary_building: true
    before_split: clean+msate
    split: {by: nth, test: 0.2}
    matchers:
      - {name: MSATE+WkNN, matcher: wknn}
      - {name: MSATE+LSTM, matcher: "lstm(blur_m=0, rescale=false, average=false)"}
      - {name: Norm+MSATE+LSTM, matcher: "zscore+lstm(blur_m=0, rescale=false, average=false)"}
  - name: leaky-unaugmented
    floorplan: koya
    vary_building: true
    before_split: clean
    split: {by: nth, test: 0.2}
    matchers:
      - {name: WkNN, matcher: wknn}
      - {name: LSTM, matcher: "lstm(blur_m=0, rescale=false, average=false)"}
  - name: clean
    floorplan: koya
    vary_building: true
    split: {by: nth, test: 0.2}
  - name: walks
    floorplan: koya
    vary_building: true
    test: {duration_s: 300, walkers: [{count: 20}]}
matchers:
  - {name: WkNN, matcher: wknn}
  - {name: LSTM, matcher: "clean+lstm(blur_m=0, rescale=false, average=false)"}
  - name: LSTM, longer      # as many training steps as MSATE's 25 records a point give
    matcher: "clean+lstm(epochs=50, patience=20, blur_m=0, rescale=false, average=false)"
  - {name: MSATE+LSTM, matcher: "clean+msate+lstm(blur_m=0, rescale=false, average=false)"}
  - name: Norm+MSATE+LSTM
    matcher: "clean+msate+zscore+lstm(blur_m=0, rescale=false, average=false)"
  - msate+zscore+lstm       # with the defaults
