"""What Trocar says of itself wherever a model's output could be taken for medical advice."""

RESEARCH_MEASURES = "These are research measures, and no verdict on a surgeon."
NOT_A_MEDICAL_DEVICE = (
    "For research and teaching only. Trocar is not a medical device: "
    "never let it guide the care of a patient."
)
