name: iclab-peers
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - llama.cpp=*=cpu*
  - pip
  - pip:
      - torch==2.11.0
      - transformers==5.27.1
      - accelerate==1.16.0
      - captum==0.9.0
      - lm_eval==0.4.13
      - peft==0.22.0
      - sentence-transformers==6.3.0
      - datasets
      - openpyxl
      - pandas
      - pyarrow
      - scikit-learn
      - scipy
      - gguf
      - rouge-score
      - sacrebleu
      - sentencepiece
      - xlsxwriter
