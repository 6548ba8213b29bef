"""Each shipped profile, on invented rows in its source's layout."""

import json
from datetime import UTC, datetime

import pytest
from django.core.management import CommandError

from entree.catalogue.models import Restaurant, Tag
from entree.visits.models import Order
from tests.importing.helpers import (
    format_json_lines,
    get_restaurant,
    get_tag_names,
    list_baskets,
    list_dishes,
    list_restaurants,
)


def test_openstreetmap_profile(import_restaurants):
    tag_sets = [
        {"amenity": "restaurant", "name": "A", "ref": "7", "contact:phone": "+43 1111"},
        {"amenity": "restaurant", "name": "B", "ref": "7", "phone": "+43 2222"}
        | {"internet_access": "terminal"},
        {"disused:amenity": "restaurant", "name": "C", "cuisine": "pizza"},
        {"shop": "hairdresser", "name": "D"},
    ]
    bounds = {"minlat": 47.0, "maxlat": 47.2, "minlon": 15.0, "maxlon": 15.2}
    elements = [
        {"type": "way", "id": n, "bounds": bounds, "tags": t} for n, t in enumerate(tag_sets)
    ]
    import_restaurants(json.dumps({"elements": elements}), "--city", "Graz")
    assert list_restaurants("ref", "phone", "latitude", "tags") == [
        ("way-0", "+43 1111", 47.1, None),
        ("way-1", "+43 2222", 47.1, None),
    ]


@pytest.mark.parametrize("key", ["categories", "taxonomy"])
def test_overture_profile(import_restaurants, key):
    address = {"freeform": "1 Elm St", "locality": "Perth", "region": "AU-WA", "country": "AU"}
    shared = {"addresses": [address], "phones": ["+61 1"], "operating_status": "permanently_closed"}
    records = [
        shared | {"id": name, "names": {"primary": name}, key: {"primary": category}}
        for name, category in [("A", "thai_restaurant"), ("B", "barber"), ("C", "public_school")]
    ]
    import_restaurants(format_json_lines(*records))
    fields = ("name", "address", "city__region", "phone", "status", "tags__name")
    assert list_restaurants(*fields) == [("A", "1 Elm St", "WA", "+61 1", "closed", "Thai")]


def test_yelp_dataset_profile(import_restaurants):
    attributes = {
        "Ambience": "{'romantic': False, 'casual': True}",
        "BusinessParking": "{'street': True, 'lot': False}",
        "GoodForMeal": {"brunch": True, "latenight": False},
        "NoiseLevel": "u'very_loud'",
        "RestaurantsPriceRange2": "3",
        "WiFi": "u'free'",
        "WheelchairAccessible": "False",
        "HasTV": "True",
    }
    shared = {"city": "Reno", "stars": 4.5, "is_open": 0}
    bar = {"business_id": "a", "name": "A", "categories": "Restaurants, Wine Bars, Nightlife, Food"}
    bar |= {"attributes": attributes, "hours": {"Monday": "11:0-21:30", "Friday": "11:0-1:0"}}
    lender = {"business_id": "b", "name": "B", "categories": "Financial Services"}
    import_restaurants(format_json_lines(shared | bar, shared | lender))
    assert list_restaurants("status", "price", "liveliness", "hours") == [
        ("closed", 3, 0.95, "Mo 11:00-21:30; Fr 11:00-01:00")
    ]
    assert get_tag_names(get_restaurant("A")) == {"Wine bar", "Casual", "Wi-Fi", "Weekend Brunch"}


def test_yelp_api_profile(import_restaurants):
    business = {"id": "a", "alias": "a-reno", "name": "A", "review_count": 3, "is_closed": False}
    business |= {"location": {"city": "Reno"}, "categories": [{"alias": "thai", "title": "Thai"}]}
    business |= {"business_hours": [{"open": [{"day": 1, "start": "1130", "end": "2100"}]}]}
    import_restaurants(json.dumps({"businesses": [business]}))
    assert list_restaurants("hours", "tags__name") == [("Tu 11:30-21:00", "Thai")]


def test_yelp_profile_reads_real_file(import_restaurants, shared_data):
    assert "1,298 created" in import_restaurants(
        (shared_data / "catalogues/edmonton.jsonl").read_bytes()
    )
    assert not Tag.objects.filter(name__in=["Restaurants", "Food"]).exists()
    assert Restaurant.objects.exclude(liveliness=None).count() == 838
    assert Restaurant.objects.exclude(price=None).count() == 1031
    assert Restaurant.objects.exclude(hours="").count() > 1000


NEW_PLACE = {
    "id": "a",
    "name": "places/a",
    "displayName": {"text": "A"},
    "formattedAddress": "1 Elm St",
    "addressComponents": [{"longText": "Dover", "types": ["locality", "political"]}],
    "types": ["thai_restaurant", "restaurant", "point_of_interest"],
    "priceLevel": "PRICE_LEVEL_MODERATE",
    "accessibilityOptions": {"wheelchairAccessibleEntrance": True},
    "regularOpeningHours": {"openNow": False, "weekdayDescriptions": ["Monday: 9:00 AM – 5:00 PM"]},
}
LEGACY_PLACE = {
    "place_id": "a",
    "name": "A",
    "vicinity": "1 Elm St",
    "types": ["thai_restaurant", "food", "establishment"],
    "price_level": 2,
    "wheelchair_accessible_entrance": True,
    "opening_hours": {"open_now": False, "weekday_text": ["Monday: 9:00 AM – 5:00 PM"]},
}


@pytest.mark.parametrize(
    ("place", "arguments"), [(NEW_PLACE, []), (LEGACY_PLACE, ["--city=Dover"])]
)
def test_google_places_profile(import_restaurants, place, arguments):
    import_restaurants(json.dumps({"results": [place, place | {"types": ["bank"]}]}), *arguments)
    assert list_restaurants("name", "city__name", "address", "price", "status", "hours") == [
        ("A", "Dover", "1 Elm St", 2, "open", "Mo 09:00-17:00")
    ]
    assert get_tag_names(get_restaurant("A")) == {"Thai", "Wheelchair Access"}


MENUS = {
    "square": """Token,Item Name,Variation Name,Description,Categories,Price,Archived,Stockable
1,Pie,Large,Hot,Mains,12,N,Y
2,Pie,Small,Hot,Mains,9,N,Y
3,Tart,Regular,,Sweets,5,Y,N
""",
    "shopify": """
Handle,Title,Body (HTML),Vendor,Type,Published,Variant Price,Variant Taxable,Status
pie,Pie,<p>Hot</p>,Mill Farm,Mains,true,12,true,active
pie,,,,,,9,true,
pie,,,,,,,,
tart,Tart,,Mill Farm,Sweets,true,5,true,draft
""",
    "woocommerce": r"""
ID,Type,SKU,Name,Published,Description,In stock?,Regular price,Categories,Parent
1,variable,p,Pie,1,<p>Hot</p>\n,1,,Food > Mains,
2,variation,,Pie - Large,1,,1,9,,id:1
3,variation,,Pie - Small,1,,0,7,,p
4,simple,t,Tart,-1,,1,5,"Sweets, Offers",
""",
}


@pytest.mark.parametrize("source", MENUS)
def test_menu_profiles(run_import, restaurant, source):
    run_import("menus", MENUS[source], "--restaurant", "Kai")
    assert list_dishes("name", "category__name", "description", "price", "available", "tags") == [
        ("Pie", "Mains", "Hot", 9, True, None),
        ("Tart", "Sweets", "", 5, False, None),
    ]


ORDERS = {
    "square": """Date,Time,Time Zone,Item,Qty,Transaction ID,Event Type,Location,Itemization Type
2026-05-04,12:00:00,Eastern Time (US & Canada),Pie,2.0,a,Payment,Till 1,Physical Good
2026-05-04,12:00:00,Eastern Time (US & Canada),Treat,1.0,a,Payment,Till 1,Gift Card
2026-05-04,13:00:00,Eastern Time (US & Canada),Tart,1.0,b,Payment,Till 1,Physical Good
2026-05-04,14:00:00,Eastern Time (US & Canada),Pie,-1.0,c,Refund,Till 1,Physical Good
""",
    "toast": """Location,Order Id,Order #,Order Date,Menu Item,Qty,Void?,Deferred
Till 1,901,1,5/4/26 6:00 PM,Pie,2.0,false,false
Till 1,901,1,5/4/26 6:00 PM,Soup,1.0,true,false
Till 1,902,1,5/4/26 7:00 PM,Tart,1.0,false,false
Till 1,902,1,5/4/26 7:00 PM,Treat,1.0,false,true
""",
    "shopify": """
Name,Financial Status,Fulfillment Status,Created at,Lineitem quantity,Lineitem name,Vendor
#1,paid,unfulfilled,2026-05-04 12:00:00 -0400,2,Pie,Mill Farm
#2,partially_refunded,fulfilled,2026-05-04 13:00:00 -0400,1,Tart,Mill Farm
#3,refunded,fulfilled,2026-05-04 14:00:00 -0400,1,Pie,Mill Farm
#3,,,,1,Soup,Mill Farm
""",
}


@pytest.mark.parametrize("source", ORDERS)
def test_order_profiles(run_import, restaurant, source):
    run_import("orders", ORDERS[source], "--restaurant", "Kai")
    assert list_baskets() == [[("Pie", 2)], [("Tart", 1)]]
    assert Order.objects.earliest("pk").placed_at == datetime(2026, 5, 4, 16, tzinfo=UTC)
    assert list_restaurants("name") == ["Kai"]


def test_operator_profile_needs_no_code(import_restaurants, settings, tmp_path):
    settings.ENTREE_HOME = tmp_path
    (tmp_path / "profiles").mkdir()
    (path := tmp_path / "profiles/guide.toml").write_text(
        'name = "Guide"\nkind = "restaurants"\ndetect = [["Lokal", "Zu"]]\n'
        'fields = { name = ["Lokal"], closed = ["Zu"] }\nvalues.Zu = { J = "yes" }\n'
    )
    content = "Lokal,city,Zu\nKai,Graz,J\n"
    assert "Read as Guide" in import_restaurants(content)
    assert list_restaurants("name", "status") == [("Kai", "closed")]
    with pytest.raises(CommandError, match="recognised as the name"):
        import_restaurants(content, "--profile", "none")
    path.write_text(path.read_text().replace("closed =", "colour ="))
    with pytest.raises(CommandError, match=r"(?s)guide.toml is invalid.*no field colour"):
        import_restaurants(content)
