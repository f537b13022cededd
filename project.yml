title: "spacy-cner"
description: >-
  From labelled Chinese clinical notes to an installed spaCy pipeline. `spacy project run all`
  trains the starter model; `spacy project run all . --vars.corpus NAME` trains on data/NAME.

vars:
  corpus: "sample"   # sample, ccks2017, ccks2019, cmedqaner, cmeee, or your folder under `data`
  data: "data"
  config: "lattice"  # configs/<config>.cfg
  epochs: 0          # passes over the labelled notes, in place of the config's
  seed: 0
  base: ""           # a trained pipeline to continue from, by name or folder
  starter: "assets/sample" # labelled notes to learn from first, or "" for none
  name: ""           # the package's name, in place of zh_cner_<config>
  replace: false     # whether to replace an installed pipeline trained on other real notes
  prepare: ""        # options for `spacy cner prepare`, after a space: " --skip-invalid"
  general: "general" # under `data`: labelled general text, for the configs that learn from it
  vectors: ""        # a word2vec or GloVe text file, for the config that reads one
  gpu: -1

workflows:
  all: [prepare, pretrain, teach, train, evaluate, package, install]
  # The same, but with nothing packaged or installed.
  score: [prepare, pretrain, teach, train, evaluate]

commands:
  - name: prepare
    help: "Check the corpus, split it and convert it to DocBin"
    script:
      - >-
        python -m spacy cner prepare "${vars.corpus}" "${vars.data}" "corpus/${vars.corpus}"
        ${vars.prepare}

  - name: pretrain
    help: "Build the lexicon, and train vectors and the language model unless they are current"
    script:
      - >-
        python -m spacy cner pretrain "configs/${vars.config}.cfg" "corpus/${vars.corpus}"
        "pretrained/${vars.corpus}" --general "${vars.data}/${vars.general}"
        --starter "${vars.starter}" --base "${vars.base}" --gpu-id ${vars.gpu}
    deps: ["corpus/${vars.corpus}"]

  - name: teach
    help: "Train the first stage and the teachers that the config learns from, unless current"
    script:
      - >-
        python -m spacy cner teach "configs/${vars.config}.cfg" "corpus/${vars.corpus}"
        "pretrained/${vars.corpus}" --general "${vars.data}/${vars.general}"
        --starter "${vars.starter}" --base "${vars.base}" --gpu-id ${vars.gpu}
    deps: ["corpus/${vars.corpus}", "pretrained/${vars.corpus}"]

  - name: train
    help: "Train the pipeline, and calibrate its confidences on the dev set"
    script:
      - >-
        python -m spacy cner train "configs/${vars.config}.cfg" "corpus/${vars.corpus}"
        "pretrained/${vars.corpus}" "training/${vars.corpus}/${vars.config}"
        --epochs ${vars.epochs} --system.seed ${vars.seed} --vectors "${vars.vectors}"
        --base "${vars.base}" --gpu-id ${vars.gpu}
    deps: ["configs/${vars.config}.cfg", "corpus/${vars.corpus}", "pretrained/${vars.corpus}"]
    outputs: ["training/${vars.corpus}/${vars.config}/model-best"]

  - name: evaluate
    help: "Score the pipeline on the test set"
    script:
      - >-
        python -m spacy cner evaluate "training/${vars.corpus}/${vars.config}/model-best"
        "corpus/${vars.corpus}/test.spacy" --train "corpus/${vars.corpus}/train.spacy"
        --train "corpus/${vars.corpus}/dev.spacy" --base "${vars.base}"
        --output "metrics/${vars.corpus}/${vars.config}.json" --gpu-id ${vars.gpu}
    deps: ["training/${vars.corpus}/${vars.config}/model-best"]

  - name: package
    help: "Build the pipeline's wheel"
    script:
      - >-
        python -m spacy cner package "training/${vars.corpus}/${vars.config}/model-best"
        "metrics/${vars.corpus}/${vars.config}.json" "packages/${vars.corpus}"
        --config "${vars.config}" --name "${vars.name}"
    deps: ["metrics/${vars.corpus}/${vars.config}.json"]

  - name: install
    help: "Install the wheel into this Python"
    script:
      - >-
        python -m spacy cner install "packages/${vars.corpus}"
        --config "${vars.config}" --name "${vars.name}" --replace ${vars.replace}
    deps: ["packages/${vars.corpus}"]
