import pytest

from entree.catalogue.charges import is_charge


@pytest.mark.parametrize(
    "name",
    [
        *["Delivery fee", "DELIVERY", "Small order fee", "Service Charge (12.5%)", "Bag charge"],
        *["Tip", "Driver tip", "Tip for the driver", "Tip €2", "18% Gratuity", "Card surcharge"],
        *["Gift Card", "$25 eGift Card", "GIFT_CARD", "Gift voucher", "Custom Amount", "Open Item"],
        *["Sales Tax", "VAT 20%", "Discount", "Bottle deposit", "Rounding", "Carrier bag"],
        *["Liefergebühr", "Geschenkgutschein", "Trinkgeld", "Frais de livraison", "Balné"],
    ],
)
def test_is_charge_accepts_charges(name):
    assert is_charge(name)


@pytest.mark.parametrize(
    "name",
    [
        *["Beef Tips", "Tri-tip sandwich", "Rib tips", "Asparagus tips", "Tipsy Laird", "Coffee"],
        *["Toffee pudding", "Custom Pizza", "Open sandwich", "Tea service", "Spice bag", "7UP"],
        *["Bag of chips", "Delivery special", "Total Greek yoghurt", "Turbo Charge smoothie", "65"],
        *["Cookie gift box", "Pizza (free delivery)", ""],
    ],
)
def test_is_charge_rejects_dishes(name):
    assert not is_charge(name)
