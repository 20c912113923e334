global:
  host: shop.example.com
