"""Prints the orders in each range of ids that it reads, through Django's ORM."""
import sys

import django
from django.conf import settings
from django.db import connection, models

settings.configure(DATABASES={"default": {
    "ENGINE": "django.db.backends.postgresql",
    "HOST": "127.0.0.1",
    "PORT": sys.argv[1],
    "NAME": "postgres",
    "USER": "postgres",
    "OPTIONS": {"sslmode": "disable"},
}})
django.setup()


class Order(models.Model):
    id = models.IntegerField(primary_key=True)
    customer_id = models.IntegerField()
    status = models.TextField()
    total = models.DecimalField(max_digits=10, decimal_places=2)
    created_at = models.DateTimeField()
    email = models.EmailField()
    note = models.TextField(null=True)

    class Meta:
        app_label = "shop"
        db_table = "orders"
        ordering = ["id"]


for line in sys.stdin:
    first, last = map(int, line.split())
    print(list(Order.objects.filter(id__range=(first, last)).values()))
connection.close()
