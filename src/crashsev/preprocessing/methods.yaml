# The built-in resamplers. settings/methods.py describes a record.
resampler:
  none:
    label: none
  undersample:
    label: undersampling
    class: imblearn.under_sampling.RandomUnderSampler
  smote:
    label: SMOTE
    class: crashsev.preprocessing.oversampling.Smote
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  smote_nc:
    label: SMOTE-NC
    class: crashsev.preprocessing.oversampling.SmoteNC
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  adasyn:
    label: ADASYN
    class: crashsev.preprocessing.oversampling.Adasyn
    settings: {neighbours: resampling.neighbours, grow: resampling.grow}
  smote_enn:
    label: SMOTE-ENN
    class: crashsev.preprocessing.oversampling.SmoteENN
    section: resampling
  class_weight:
    label: class weights
    abilities: [weights_classes]
  threshold:
    label: moved thresholds
    abilities: [moves_thresholds]
