"""Copies the table orders into the table loaded by batches, and prints the SQLSTATE of each that fails."""
import sys

import django
import psycopg2.extras
from django.conf import settings
from django.db import IntegrityError, models

way, url = sys.argv[1:]
conn = psycopg2.connect(url)
cursor = conn.cursor()
cursor.execute("SELECT * FROM orders ORDER BY id")
rows = cursor.fetchall()

options = psycopg2.extensions.parse_dsn(url)
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "OPTIONS": options}}, USE_TZ=False)
django.setup()


class Loaded(models.Model):
    id = models.IntegerField(primary_key=True)
    customer = models.IntegerField()
    status = models.TextField()
    created_at = models.DateTimeField()
    email = models.TextField()
    note = models.TextField(null=True)

    class Meta:
        app_label = db_table = "loaded"


load = {
    "execute_values": lambda batch: psycopg2.extras.execute_values(cursor, "INSERT INTO loaded VALUES %s", batch, page_size=500),
    "execute_batch": lambda batch: psycopg2.extras.execute_batch(cursor, "INSERT INTO loaded VALUES (%s, %s, %s, %s, %s, %s)", batch),
    "bulk_create": lambda batch: Loaded.objects.bulk_create([Loaded(*row) for row in batch]),
}[way]

for start in range(0, len(rows), 1000):
    try:
        with conn:
            load(rows[start : start + 1000])
    except (psycopg2.Error, IntegrityError) as error:
        print((error.__cause__ or error).pgcode)
