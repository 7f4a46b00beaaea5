-- Run once, when PostgreSQL's volume is new. The application is no superuser.
\set password `cat /run/secrets/database_password`
CREATE ROLE ccqa LOGIN PASSWORD :'password';
CREATE DATABASE ccqa OWNER ccqa;
