"""Lines on a bill that are neither dishes nor sales: fees, tips, gift cards and the like."""

import re
from functools import lru_cache

from entree.common.text import normalize_name

# These terms occur in no dish's name.
_ANYWHERE = re.compile(
    r"""\b(
        fees? | surcharges? | gratuity | gratuities | donations? | refunds? | coupons? | vouchers?
        | e?\ ?gift\ ?(cards?|certificates?) | store\ credit
        | (custom|open|manual)\ (amounts?|charges?)
        | (service|delivery|cover|bag|packaging|packing|container|handling|shipping|card|order)
          \ (charges?|costs?)
        | \w*(gebuhr|gebuehr|gutschein)(en|e)? | trinkgeld | (liefer|versand)kosten
        | frais\ de\ (livraison|service|port) | (carte|bon|cheque)\ cadeau | pourboire
        | propina | tarjeta\ (de\ )?regalo | gastos\ de\ envio | mancia | buono\ regalo
        | poplatek | spropitne | darkov\w+\ (poukaz\w*|karta)
    )\b""",
    re.VERBOSE,
)
# These count only as the whole name, apart from a qualifier and numbers: "Beef tips" is a dish.
_WHOLE_NAME = re.compile(
    r"""(
        (add|leave|a|driver|courier|rider|staff|server|kitchen|cash|card|optional|online|order|auto
        |sales|local|standard|express|free|home|delivery|bottle|can|cup|booking|paper|plastic
        |carrier|takeaway|takeout|loyalty|student|member|promo|price|manual)\ )*
    (
        tips? | tax | taxes | vat | gst | delivery | shipping | postage | service | charges?
        | discounts? | deposits? | rounding | round\ up | adjustment | corkage | packaging | bags?
        | subtotal | total | misc | miscellaneous | (open|custom|misc)\ (item|food|drink|price|sale)
        | lieferung | versand | \w*pfand | rabatt | mwst | verpackung | livraison | envio | coperto
        | doprava | dopravne | balne | obal
    )
    (\ (for|to)(\ the|\ our|\ your)?\ (driver|courier|rider|staff|team|server|kitchen))?
    (\ jar|\ amount)?
    """,
    re.VERBOSE,
)
_AMOUNT = re.compile(r"\S*\d\S*|\b(usd|eur|gbp|chf|kc|czk)\b|[€₹]")


@lru_cache(maxsize=4096)
def is_charge(name: str) -> bool:
    """Return whether `name`, or a till's item type, denotes a charge and not a dish."""
    words = " ".join(_AMOUNT.sub(" ", normalize_name(name)).split())
    return bool(_ANYWHERE.search(words) or _WHOLE_NAME.fullmatch(words))
