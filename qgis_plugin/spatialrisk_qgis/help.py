"""What each dialog says beside its fields, after the command's own first lines."""

HELP = {
    "assess": (
        "<b>Your own plots and predictors:</b> choose the samples, the label and the rasters. A model is "
        "fitted, and you get its map too.",
        "<b>A finished map:</b> choose it, and the reference points. If they were drawn by stratum, say so "
        "under Strata (type map for the map's own classes). If the labels are names and the map has codes, "
        "give the legend.",
        "The log gives the estimate and a verdict on how far to trust it. The report opens from the "
        "Results Viewer.",
    ),
    "weights": (
        "You get the samples with a weight, whose mean is 1. A large one stands for much of the target. "
        "Use them to train a model elsewhere. They are not design weights, and do not prove an accuracy.",
    ),
    "adapt": (
        "You get a map of predictions, and no estimate of its error. Where the samples are too few for "
        "sharp weights, it stays near the unweighted model, and the log says so. For the best map with its "
        "error, use Find the best model.",
    ),
    "select": (
        "You get a table, best first. Where the interval of a difference holds 0, the two models cannot be "
        "told apart. To search settings and blend models too, use Find the best model.",
    ),
    "tune": (
        "It takes about five times as long as one assessment. The random forest is kept unless others "
        "really gain on it. You get the winner's maps, and a report that shows every candidate and which "
        "predictors matter.",
    ),
    "lcf": (
        "Give the window in which points could have been, since empty ground outside it would look like "
        "clustering. You get the curve over distance, and its mean (AUC) in the log.",
    ),
    "split": (
        "Fill in the fields of one way only. You get two layers, to train on one and test on the other.",
    ),
    "folds": (
        "kNNDM needs the target, and makes test samples as far from the training ones as the map's cells "
        "are. Blocks need no target. You get the samples with a fold number from 1.",
    ),
    "applicability": (
        "A cell is inside the area where its predictors are no more unlike the samples' than held-out "
        "samples are. Outside it, cross-validation says little of the error. No model is fitted.",
    ),
    "suggest": (
        "Choose the folder that an assessment wrote. Label the places in order, add them to your samples, "
        "and assess again. They are no probability sample; for that, use Draw a probability sample.",
    ),
    "sample": (
        "You get points in random order. Fill in the column observed from the top, and keep the other "
        "columns: they carry the design. Then give the layer to Assess a map's error with the map, or to "
        "Verify.",
    ),
    "verify": (
        "Choose the labelled points from Draw a probability sample, and the folder of the assessment that "
        "they check. You get the joined estimate, that of the labels alone, and new totals.",
    ),
}
