ingress:
  host: podinfo.${DOMAIN} # bare, so it means the same inline
account: "${ACCOUNT_ID}" # inline it would lose its quotes, and 004 would become 4
database:
  host: postgres
  password: changeme # the Secret always replaces it
