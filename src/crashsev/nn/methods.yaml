# The built-in network, optimisers and losses. settings/methods.py describes a record.
model:
  bilstm:
    label: BiLSTM network
    class: crashsev.nn.bilstm.BiLSTMClassifier
    section: bilstm
    settings: {optimizer: optimizer, device: device}
    abilities: [float32, tunes, network]

network:
  paper:
    label: BiLSTM network

# 1e-7 is the paper's eps, for every optimiser.
optimizer:
  adam:
    label: Adam
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7}
    abilities: [in_step]
  dbs_adam:
    label: DBS-Adam
    class: crashsev.nn.dbs_adam.DBSAdam
    params: {eps: 1.0e-7}
    section: dbs_adam
    abilities: [in_step]
  amsgrad:
    label: AMSGrad
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7, amsgrad: true}
    abilities: [in_step]
  adamw:
    label: AdamW
    class: crashsev.nn.optimizers.FusedAdam
    params: {eps: 1.0e-7, weight_decay: 0.01, decoupled_weight_decay: true}
    abilities: [in_step]
  adabound:
    label: AdaBound
    class: crashsev.nn.optimizers.AdaBound
    params: {eps: 1.0e-7}
    abilities: [in_step]
  sgd:
    label: SGD
    class: torch.optim.SGD
    params: {fused: true}
    abilities: [in_step]

loss:
  focal:
    label: focal loss
    class: crashsev.nn.losses.FocalLoss
    abilities: [in_step]
  weighted:
    label: weighted cross-entropy
    class: crashsev.nn.losses.FocalLoss
    params: {gamma: 0, alpha: 1}
    abilities: [in_step, weights_classes]
  cross_entropy:
    label: cross-entropy
    class: crashsev.nn.losses.FocalLoss
    params: {gamma: 0, alpha: 1}
    abilities: [in_step]
