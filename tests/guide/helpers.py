"""Invented images and lists, and parsers for the guide's pages."""

import io
import json
import re

from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from entree.guide.images import convert_photo
from entree.guide.models import EditorialList


def make_image_file(size=(60, 40), colour="tomato", image_format="JPEG", mode="RGB", **options):
    buffer = io.BytesIO()
    Image.new(mode, size, colour).save(buffer, image_format, **options)
    return SimpleUploadedFile(f"image.{image_format.lower()}", buffer.getvalue())


def add_photo(restaurant, colour="tomato", **fields):
    columns = convert_photo(make_image_file(colour=colour))
    return restaurant.photos.create(credit="Invented Studio", **columns, **fields)


def make_list(city, refs, **fields):
    fields = {"title": "Three for a date", "slug": "date", "is_published": True} | fields
    editorial_list = EditorialList.objects.create(city=city, **fields)
    for ref in refs:
        restaurant = city.restaurants.get(ref=ref)
        editorial_list.entries.create(restaurant=restaurant, blurb=f"Blurb of {ref}.")
    return editorial_list


def parse_listed_refs(response):
    return re.findall(r'name="like" value="[\w-]+:([\w-]+)"', response.text)


def parse_json_ld(response):
    return json.loads(re.search(r'ld\+json">(.*?)</script>', response.text)[1])
