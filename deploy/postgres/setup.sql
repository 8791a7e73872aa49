-- Once, as the superuser, with psql 15 or later. docs/deploy.md has the steps.
\set ON_ERROR_STOP on

-- For `wiresight serve`, which makes the tables and migrates them.
CREATE ROLE wiresight LOGIN;
\getenv password WIRESIGHT_DATABASE_PASSWORD
\if :{?password}
    ALTER ROLE wiresight PASSWORD :'password';
\else
    \password wiresight
\endif

-- Each station's own user is a member. `serve` grants the rights on the tables.
CREATE ROLE wiresight_station NOLOGIN;

CREATE DATABASE wiresight OWNER wiresight ENCODING 'UTF8' LOCALE 'C' TEMPLATE template0;
REVOKE ALL ON DATABASE wiresight FROM PUBLIC;
GRANT CONNECT, TEMPORARY ON DATABASE wiresight TO wiresight_station;
