"""The figures beside the error: bias, R², the confusion matrix, F1 and AUC."""
