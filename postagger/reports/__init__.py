"""Terminal tables and figures. User text is rendered literally, never as markup."""
