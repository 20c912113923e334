global:
  host: ^&host podinfo.example.com
