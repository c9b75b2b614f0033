"""Plain names for the project's terms."""

MODELS = {
    "majority": "Always the commonest class",
    "random_tree": "Random tree",
    "knn": "Nearest neighbours",
    "logistic": "Logistic regression",
    "random_forest": "Random forest",
    "balanced_forest": "Balanced forest",
    "ordered_logit": "Ordered logit",
    "ridge": "Penalised ordered logit",
    "lightgbm": "Boosted trees",
    "shallow_boost": "Shallow boosted trees",
    "bilstm": "BiLSTM network",
    "borrowed": "Boosted trees from other areas",
    "best": "Chosen model",
}
RESAMPLERS = {
    "none": "none",
    "undersample": "undersampling",
    "smote": "SMOTE",
    "smote_nc": "SMOTE-NC",
    "adasyn": "ADASYN",
    "smote_enn": "SMOTE-ENN",
    "class_weight": "class weights",
    "threshold": "moved thresholds",
}
RULES = {
    "likeliest": "The likeliest class",
    "macro_f1": "Best macro-F1",
    "balanced_accuracy": "Best balanced accuracy",
    "recall_floor": "Recall floor",
    "least_cost": "Least cost",
}
METRICS = {
    "ksi_auc": "ROC-AUC",
    "balanced_accuracy": "Balanced accuracy",
    "macro_f1": "Macro-F1",
    "ksi_recall": "Serious cases found",
    "false_alarm_rate": "False alarm rate",
}
_PLURALS = {"crash": "crashes", "person": "people", "casualty": "casualties"}


def plural(row: str) -> str:
    return _PLURALS.get(row, f"{row}s")


def field(name: str) -> str:
    """`Age_band_of_driver` as `Age band of driver`."""
    spaced = name.replace("_", " ")
    return spaced[:1].upper() + spaced[1:]


def run(model: str, resampler: str) -> str:
    return MODELS[model] + ("" if resampler == "none" else f", {RESAMPLERS[resampler]}")
