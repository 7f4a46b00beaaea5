"""What has been taken away: patients, accounts, tokens and rights. A restore takes them away again."""
