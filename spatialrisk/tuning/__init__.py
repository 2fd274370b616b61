"""The search for the model and the predictors that suit the target."""
