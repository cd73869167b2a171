"""Importing this module makes TextCNN known to transformers' Auto classes."""

from transformers import AutoConfig, AutoModelForSequenceClassification

from hf_lld.textcnn.configuration_textcnn import TextCNNConfig
from hf_lld.textcnn.modeling_textcnn import TextCNNForSequenceClassification

__all__ = ["TextCNNConfig", "TextCNNForSequenceClassification"]

AutoConfig.register(TextCNNConfig.model_type, TextCNNConfig, exist_ok=True)
AutoModelForSequenceClassification.register(TextCNNConfig, TextCNNForSequenceClassification, exist_ok=True)

# Saving then copies the source files, so that the folder also loads where hf_lld is not installed.
TextCNNConfig.register_for_auto_class()
TextCNNForSequenceClassification.register_for_auto_class("AutoModelForSequenceClassification")
